# The query makes its load up from the clock, so that an empty Prometheus has weeks of it:
# a daily and a weekly wave, a slow drift, and noise. Put your own source and query here.
sources:
  prometheus:
    prometheus: {url: "${PROMETHEUS_URL}"}
workloads:
  - name: checkout
    step: 5m
    max: 40
    signals:
      - query: >-
          1000 + 500 * sin(vector(time() * 2 * pi() / 86400)) + 150 * sin(vector(time() * 2 * pi() / 604800))
          + 100 * sin(vector(time() / 5003)) + 40 * sin(vector((time() % 100003) ^ 2))
        capacity: 80
        forecast: {file: forecasts.csv}

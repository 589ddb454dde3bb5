package testbed

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
)

// A Kube is a real etcd and kube-apiserver. It has no kubelet, so pods become ready only by [Kube.ReadyPods].
type Kube struct {
	Admin string // a kubeconfig file with every right
	User  string // a kubeconfig file for the user floorcast, who has no rights before [Kube.Grant]

	t testing.TB
}

// StartKube starts an API server and waits until it is ready. The flags are for kube-apiserver.
func StartKube(t testing.TB, flags ...string) *Kube {
	t.Helper()
	dir := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, []string{"localhost"})
	require.NoError(t, err)
	crt, key := write("tls.crt", string(certPEM)), write("tls.key", string(keyPEM))
	tokens := write("tokens.csv", "admin-token,admin,1,system:masters\nfloorcast-token,floorcast,2\n")

	etcd, addr := "http://"+FreeAddr(t), FreeAddr(t)
	Start(t, nil, "etcd", "--data-dir=etcd", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd, "--listen-peer-urls=http://"+FreeAddr(t))
	AwaitHTTP(t, http.DefaultClient, etcd+"/health")
	host, port, err := net.SplitHostPort(addr)
	require.NoError(t, err)
	Start(t, nil, "kube-apiserver", append([]string{
		"--etcd-servers=" + etcd, "--bind-address=" + host, "--advertise-address=" + host, "--secure-port=" + port,
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24", "--disable-admission-plugins=ServiceAccount",
		"--tls-cert-file=" + crt, "--tls-private-key-file=" + key, "--token-auth-file=" + tokens, "--authorization-mode=RBAC",
		"--service-account-key-file=" + key, "--service-account-signing-key-file=" + key, "--service-account-issuer=https://" + addr,
		"--requestheader-client-ca-file=" + crt, "--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group",
		"--proxy-client-cert-file=" + crt, "--proxy-client-key-file=" + key,
	}, flags...)...)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certPEM)
	AwaitHTTP(t, &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}, "https://"+addr+"/readyz")

	kubeconfig := func(user string) string {
		return write(user+".kubeconfig", fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q}}]
users: [{name: test, user: {token: %s-token}}]
`, addr, crt, user))
	}
	return &Kube{Admin: kubeconfig("admin"), User: kubeconfig("floorcast"), t: t}
}

// For returns the same cluster, with helpers that fail t: a subtest must not fail its parent.
func (k *Kube) For(t testing.TB) *Kube { return &Kube{Admin: k.Admin, User: k.User, t: t} }

// StartControllers runs the real HPA, Deployment and ReplicaSet controllers. HPAs sync every
// second, unless flags for kube-controller-manager say otherwise.
func (k *Kube) StartControllers(flags ...string) *Process {
	k.t.Helper()
	return Start(k.t, nil, "kube-controller-manager", append([]string{
		"--kubeconfig=" + k.Admin, "--leader-elect=false", "--secure-port=0",
		"--controllers=horizontalpodautoscaling,deployment,replicaset", "--horizontal-pod-autoscaler-sync-period=1s",
	}, flags...)...)
}

// Config loads [Kube.Admin] or [Kube.User].
func (k *Kube) Config(kubeconfig string) *rest.Config {
	k.t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	require.NoError(k.t, err)
	return config
}

// Try runs kubectl as the administrator, and returns its standard output.
func (k *Kube) Try(stdin string, args ...string) (string, error) {
	cmd := exec.Command("kubectl", append([]string{"--kubeconfig=" + k.Admin, "--cache-dir=" + k.Admin + ".cache"}, args...)...)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), err
}

// Kubectl is [Kube.Try] for a command that must succeed.
func (k *Kube) Kubectl(args ...string) string {
	k.t.Helper()
	out, err := k.Try("", args...)
	require.NoError(k.t, err)
	return out
}

// Apply applies YAML documents, as `kubectl apply` does.
func (k *Kube) Apply(manifests string) {
	k.t.Helper()
	_, err := k.Try(manifests, "apply", "--validate=false", "-f", "-")
	require.NoError(k.t, err)
}

// Namespace makes a namespace, unless it exists.
func (k *Kube) Namespace(name string) {
	k.t.Helper()
	k.Apply(fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata: {name: %s}", name))
}

// Grant binds roles of deploy/rbac, such as floorcast-hpa, to the user floorcast in one
// namespace, or in all if that is empty.
func (k *Kube) Grant(namespace string, roles ...string) {
	k.t.Helper()
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		k.t.Fatalf("find the checkout: %v", err)
	}
	k.Kubectl("apply", "--validate=false", "-f", filepath.Join(filepath.Dir(string(module)), "deploy", "rbac"))
	kind := "RoleBinding"
	if namespace == "" {
		kind = "ClusterRoleBinding"
	}
	for _, role := range roles {
		k.Apply(fmt.Sprintf(`apiVersion: rbac.authorization.k8s.io/v1
kind: %s
metadata: {name: %s, namespace: %q}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[2]s}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: floorcast}]
`, kind, role, namespace))
	}
}

// Autoscaled makes a namespace, and in it a Deployment of minimum replicas and an HPA, both with
// that name. Pods request half a core. Each of spec is one more line of the HPA's spec, such as
// [ExternalMetric] gives; without metrics, the HPA aims at 80% CPU.
func (k *Kube) Autoscaled(namespace, name string, minimum, maximum int, spec ...string) {
	k.t.Helper()
	k.Apply(fmt.Sprintf(`apiVersion: v1
kind: Namespace
metadata: {name: %[1]s}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: %[1]s, name: %[2]s}
spec:
  replicas: %[3]d
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec: {containers: [{name: app, image: none, resources: {requests: {cpu: 500m, memory: 512Mi}}}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {namespace: %[1]s, name: %[2]s}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %[2]s}
  minReplicas: %[3]d
  maxReplicas: %[4]d
  %[5]s
`, namespace, name, minimum, maximum, strings.Join(spec, "\n  ")))
}

// Field returns one field of an object, as in Field("shop", "hpa/web", ".spec.minReplicas").
func (k *Kube) Field(namespace, object, path string) string {
	k.t.Helper()
	return k.Kubectl("get", "-n", namespace, object, "-o", "jsonpath={"+path+"}")
}

// Await waits until a field of an object, named as for [Kube.Field], has the value.
func (k *Kube) Await(namespace, object, path, want string) {
	k.t.Helper()
	require.EventuallyWithT(k.t, func(c *assert.CollectT) {
		got, err := k.Try("", "get", "-n", namespace, object, "-o", "jsonpath={"+path+"}")
		require.NoError(c, err)
		assert.Equal(c, want, got, "%s of %s", path, object)
	}, Patience, 250*time.Millisecond)
}

// AwaitReplicas waits until a Deployment asks for that many replicas.
func (k *Kube) AwaitReplicas(namespace, name string, want int) {
	k.t.Helper()
	k.Await(namespace, "deployment/"+name, ".spec.replicas", strconv.Itoa(want))
}

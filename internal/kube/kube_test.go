package kube

import (
	"reflect"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

// fieldsByJSONName includes those of inlined structs.
func fieldsByJSONName(of reflect.Type) map[string]reflect.StructField {
	fields := make(map[string]reflect.StructField)
	for field := range of.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = field
		} else if field.Anonymous {
			for name, inlined := range fieldsByJSONName(field.Type) {
				fields[name] = inlined
			}
		}
	}
	return fields
}

func compare(t *testing.T, at string, ours, theirs reflect.Type) {
	t.Helper()
	switch kind := ours.Kind(); {
	case ours == theirs:
	case kind != theirs.Kind():
		t.Errorf("%s is %s here, and %s in Kubernetes", at, ours, theirs)
	case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map:
		compare(t, at, ours.Elem(), theirs.Elem())
	case kind == reflect.Struct:
		known := fieldsByJSONName(theirs)
		for field := range ours.Fields() {
			name := field.Tag.Get("json")
			if known[name].Name != field.Name {
				t.Errorf("Kubernetes has no %s.%s under the key %q", at, field.Name, name)
				continue
			}
			compare(t, at+"."+name, field.Type, known[name].Type)
		}
	}
}

func TestEveryFieldIsOneThatKubernetesHas(t *testing.T) {
	for ours, theirs := range map[reflect.Type]reflect.Type{
		reflect.TypeFor[PodList]():         reflect.TypeFor[corev1.PodList](),
		reflect.TypeFor[Node]():            reflect.TypeFor[corev1.Node](),
		reflect.TypeFor[Event]():           reflect.TypeFor[corev1.Event](),
		reflect.TypeFor[ConfigMap]():       reflect.TypeFor[corev1.ConfigMap](),
		reflect.TypeFor[Secret]():          reflect.TypeFor[corev1.Secret](),
		reflect.TypeFor[Service]():         reflect.TypeFor[corev1.Service](),
		reflect.TypeFor[EndpointAddress](): reflect.TypeFor[corev1.EndpointAddress](),
		reflect.TypeFor[Deployment]():      reflect.TypeFor[appsv1.Deployment](),
		reflect.TypeFor[Scale]():           reflect.TypeFor[autoscalingv1.Scale](),
		reflect.TypeFor[EndpointSlice]():   reflect.TypeFor[discoveryv1.EndpointSlice](),
		reflect.TypeFor[NetworkPolicy]():   reflect.TypeFor[networkingv1.NetworkPolicy](),
	} {
		compare(t, ours.Name(), ours, theirs)
	}
	compare(t, "Endpoints' port", reflect.TypeFor[Port](), reflect.TypeFor[corev1.EndpointPort]())
}

func TestEveryConstantIsKubernetesOwn(t *testing.T) {
	for _, pair := range [][2]string{
		{TLSCertKey, corev1.TLSCertKey},
		{ClusterIPNone, corev1.ClusterIPNone},
		{ServiceTypeExternalName, string(corev1.ServiceTypeExternalName)},
		{PolicyTypeIngress, string(networkingv1.PolicyTypeIngress)},
		{LabelServiceName, discoveryv1.LabelServiceName},
		{NodeInternalIP, string(corev1.NodeInternalIP)},
		{NodeExternalIP, string(corev1.NodeExternalIP)},
		{ResourceMemory, string(corev1.ResourceMemory)},
		{PodSucceeded, string(corev1.PodSucceeded)},
		{PodFailed, string(corev1.PodFailed)},
		{PodReady, string(corev1.PodReady)},
		{PodScheduled, string(corev1.PodScheduled)},
		{NodeReady, string(corev1.NodeReady)},
		{NodeDiskPressure, string(corev1.NodeDiskPressure)},
		{NodeNetworkUnavailable, string(corev1.NodeNetworkUnavailable)},
		{ConditionTrue, string(corev1.ConditionTrue)},
		{ConditionUnknown, string(corev1.ConditionUnknown)},
	} {
		if pair[0] != pair[1] {
			t.Errorf("%q here, and %q in Kubernetes", pair[0], pair[1])
		}
	}
}

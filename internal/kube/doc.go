// Package kube declares the fields of Kubernetes objects that the wizard reads. Importing k8s.io/api for them
// would add 6 MB to the binary; a test holds each field and constant to its counterpart there.
//
// An object read into these types has lost its other fields, so none but a Scale may be written back.
package kube

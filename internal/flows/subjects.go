package flows

// hostSubject holds this package's causes and checks.
var hostSubject = new(Subject)

// runtimeSubject holds this package's causes and checks.
var runtimeSubject = new(Subject)

// kubeletSubject holds this package's causes and checks.
var kubeletSubject = new(Subject)

// networkSubject holds this package's causes and checks.
var networkSubject = new(Subject)

// controlplaneSubject holds this package's causes and checks.
var controlplaneSubject = new(Subject)

// certsSubject holds this package's causes and checks.
var certsSubject = new(Subject)

// joinSubject holds this package's causes and checks.
var joinSubject = new(Subject)

// rancherSubject holds this package's causes and checks.
var rancherSubject = new(Subject)

// pastedSubject holds this package's causes and checks.
var pastedSubject = new(Subject)

// etcdSubject holds this package's causes and checks.
var etcdSubject = new(Subject)

// webhookSubject holds this package's causes and checks.
var webhookSubject = new(Subject)

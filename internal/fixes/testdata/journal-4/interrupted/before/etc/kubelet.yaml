# tuned by hand
cgroupDriver: cgroupfs # see ticket 12
password: s3cr3t-Pa55w0rd-of-the-registry

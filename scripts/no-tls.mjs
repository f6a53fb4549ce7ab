// Stands in for `https` and `tls` in the command line. `ws` loads both, but talks only to the service's socket there.
export {};

// The snapshot is Node as it is after this script. Load no module here: with zlib, Node 18's collector crashes.

// files/usr/local/bin/node names the snapshot this way. A child process may have options that do not fit it.
require('v8').startupSnapshot.addDeserializeCallback(() => delete process.env.NODE_OPTIONS);

// The real service, which on SIGUSR2 blocks its only thread for good.
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import '../../extension/service/main';

process.on('SIGUSR2', () => {
  writeFileSync(path.join(process.argv[2], 'frozen'), '');
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
});

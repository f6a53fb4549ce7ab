// The real service, which on SIGUSR2 collects its garbage and writes down what it still holds.
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import '../../extension/service/main';

setFlagsFromString('--expose-gc');
process.on('SIGUSR2', () => {
  runInNewContext('gc(); gc()');
  writeFileSync(path.join(process.argv[2], 'memory.json'), JSON.stringify(process.memoryUsage()));
});

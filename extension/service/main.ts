// The service's entry. A client starts it from <home>/bundles/<build>/, with the home as its argument.
import path from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { treatArchivesAsFiles } from '../sandbox/electron';
import { SYSTEM_DIALER } from './features/network';
import { PROVIDERS } from './providers';
import { runService } from './run-service';

// On a large computer, V8 would let the garbage of a big sync grow to three times what is in use.
setFlagsFromString('--heap-growing-percent=50');
treatArchivesAsFiles();

const [, script = '', home] = process.argv;
if (!home) throw new Error('The service is started by Sandpiper, not by hand.');
void runService(home, path.dirname(script), PROVIDERS, SYSTEM_DIALER);

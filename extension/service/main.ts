// The service's entry. A client starts it from <home>/bundles/<build>/, with the home as its argument.
import path from 'node:path';
import { REAL_OUTSIDE } from './network/gate';
import { PROVIDERS } from './providers';
import { runService } from './run-service';

const [, script = '', home] = process.argv;
if (!home) throw new Error('The service is started by Sandpiper, not by hand.');
void runService(home, path.dirname(script), PROVIDERS, REAL_OUTSIDE);

// The real service, whose `local` takes this computer for a Mac.
import path from 'node:path';
import { createLocalProvider } from '../../../extension/providers/local/provider';
import { SYSTEM_DIALER } from '../../../extension/service/features/network';
import { PROVIDERS } from '../../../extension/service/providers';
import { runService } from '../../../extension/service/run-service';

const [, script, home] = process.argv;
const local = (context) => createLocalProvider(context, { platform: 'darwin', root: path.join(home, 'mac') });
void runService(home, path.dirname(script), { ...PROVIDERS, local }, SYSTEM_DIALER);

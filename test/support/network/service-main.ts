// The real service, on an internet where every name under .test is this computer. internet.ts says which server has each port.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { SYSTEM_DIALER } from '../../../extension/service/features/network';
import { PROVIDERS } from '../../../extension/service/providers';
import { runService } from '../../../extension/service/run-service';

const [, script, home] = process.argv;
/** Only ever compared. The connection goes to loopback. */
const PUBLIC_ADDRESS = '93.184.215.14';

void runService(home, path.dirname(script), PROVIDERS, {
  async resolve(host) {
    if (!host.endsWith('.test')) throw new Error(`${host} is unknown`);
    return [host === 'rebound.test' ? '127.0.0.1' : PUBLIC_ADDRESS];
  },
  async connect(address, port) {
    const servers = JSON.parse(readFileSync(path.join(home, 'servers.json'), 'utf8'));
    if (address !== PUBLIC_ADDRESS || !servers[port])
      throw new Error(`${address}:${port} should have been refused`);
    return SYSTEM_DIALER.connect('127.0.0.1', servers[port]);
  },
});

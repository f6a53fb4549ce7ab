// The real service, on an internet in which there is one site: every name under .test, served by the test.
import { once } from 'node:events';
import { connect } from 'node:net';
import path from 'node:path';
import { readFileSync } from 'node:fs';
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
  async connect(address) {
    if (address !== PUBLIC_ADDRESS) throw new Error(`${address} should have been refused`);
    const port = Number(readFileSync(path.join(home, 'site-port'), 'utf8'));
    const socket = connect({ host: '127.0.0.1', port, allowHalfOpen: true });
    await once(socket, 'connect');
    return socket;
  },
});

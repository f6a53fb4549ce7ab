import { createSshProvider } from '../../extension/providers/ssh/provider';
import { startSshd } from '../support/sshd';
import { scaled } from '../support/thorough';
import { describeConformance } from './suite';

for (const host of scaled(['proxied'], ['proxied', 'direct'])) {
  describeConformance(`ssh, ${host}`, {
    capabilities: ['streamingOutput', 'duplexCommands', 'independentCommands', 'reconnect', 'ports'],
    isolated: true,
    standIn: true,
    sameFiles: host === 'direct',
    async setup(context) {
      const sshd = await startSshd();
      const provider = createSshProvider({ ...context, environment: () => sshd.environment });
      return { provider, options: { host }, dispose: sshd.dispose };
    },
  });
}

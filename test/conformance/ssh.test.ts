import path from 'node:path';
import { createSshProvider } from '../../extension/providers/ssh/provider';
import { AGENT_CAPABILITIES, installAgent, SHELL_CAPABILITIES, WITHOUT_AGENT } from '../support/agents';
import { startSshd } from '../support/sshd';
import { THOROUGH } from '../support/thorough';
import { describeConformance } from './suite';

function describeHost(label: string, host: string, subject = {}, contextIn = (_folder: string) => ({})) {
  describeConformance(`ssh, ${label}`, {
    capabilities: AGENT_CAPABILITIES,
    isolated: true,
    standIn: true,
    sharesLoopback: true,
    async setup(context) {
      const sshd = await startSshd();
      const own = contextIn(path.join(sshd.folder, 'installation'));
      const provider = createSshProvider({ ...context, ...own, environment: () => sshd.environment });
      return { provider, options: { host }, dispose: sshd.dispose };
    },
    ...subject,
  });
}

describeHost('proxied', 'proxied', { watched: true, screen: THOROUGH && 'present' });

if (THOROUGH) {
  const only = [...SHELL_CAPABILITIES, 'ports'];
  describeHost(
    'without the agent',
    'direct',
    { only, sharesLoopback: false, screen: 'present' },
    () => WITHOUT_AGENT,
  );
  for (const processor of ['arm64', 'ia32']) {
    describeHost(`with the ${processor} agent`, 'direct', { nativeOnly: true }, (folder) => ({
      installation: () => installAgent(folder, processor),
    }));
  }
}

import { createContainerProvider } from '../../extension/providers/container/provider';
import { AGENT_CAPABILITIES, SHELL_CAPABILITIES, WITHOUT_AGENT } from '../support/agents';
import { IMAGE, importDebian, startPodman } from '../support/podman';
import { THOROUGH } from '../support/thorough';
import { describeConformance } from './suite';

function describeContainer(
  label: string,
  subject = {},
  { imageIn = async (_podman) => IMAGE, own = {} } = {},
) {
  describeConformance(`container, ${label}`, {
    capabilities: [...AGENT_CAPABILITIES, 'pause', 'templates', 'network', 'secrets'],
    isolated: true,
    async setup(context) {
      const podman = await startPodman();
      const environment = () => ({ ...context.environment(), ...podman.environment });
      return {
        provider: createContainerProvider({ ...context, ...own, environment }),
        options: { image: await imageIn(podman), engine: 'podman' },
        dispose: podman.dispose,
      };
    },
    ...subject,
  });
}

describeContainer('BusyBox alone');

if (THOROUGH) {
  describeContainer('Debian as an ordinary user', { watched: true }, { imageIn: importDebian });
  const asRoot = (podman) => importDebian(podman, { user: 0, withGitAndPip: true });
  describeContainer('Debian as root', { sameFiles: true, screen: 'installed' }, { imageIn: asRoot });
  describeContainer('without the agent', { only: SHELL_CAPABILITIES }, { own: WITHOUT_AGENT });
}

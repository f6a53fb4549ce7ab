import { createContainerProvider } from '../../extension/providers/container/provider';
import { IMAGE, startPodman } from '../support/podman';
import { describeConformance } from './suite';

describeConformance('container, on Podman with BusyBox alone', {
  capabilities: ['streamingOutput', 'duplexCommands', 'independentCommands', 'reconnect'],
  isolated: true,
  async setup(context) {
    const podman = await startPodman();
    const environment = () => ({ ...context.environment(), ...podman.environment });
    return {
      provider: createContainerProvider({ ...context, environment }),
      options: { image: IMAGE, engine: 'podman' },
      dispose: podman.dispose,
    };
  },
});

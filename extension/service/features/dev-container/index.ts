// Sandboxes that are made from a folder's devcontainer.json or Dockerfile.
import path from 'node:path';
import { SandpiperError } from '../../../sandbox/errors';
import type { ImageSource } from '../../../sandbox/images';
import type { Provider } from '../../../sandbox/provider';
import { slowCall, text } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';
import type { CommandsFeature } from '../commands';
import type { InspectionFeature } from '../inspection';
import type { NetworkFeature } from '../network';
import type { PortsFeature } from '../ports';
import { Lifecycle } from './lifecycle';
import { mergeSettings } from './merge';
import type { RunScript } from './run-step';
import { withStagedBuild } from './staging';

interface Uses {
  commands: Pick<CommandsFeature, 'runScript'>;
  inspection: InspectionFeature;
  network: Pick<NetworkFeature, 'blockedSince'>;
  ports: Pick<PortsFeature, 'forward'>;
}

export function devContainerFeature(
  service: Pick<ServiceContext, 'sandbox' | 'perSandbox' | 'warn'>,
  { commands, inspection, network: { blockedSince }, ports: { forward } }: Uses,
) {
  const runScript: RunScript = (sandbox, run, task) =>
    commands.runScript(sandbox, { ...run, wrap: (argv) => inspection.of(sandbox).traced(argv) }, task);
  const parts = service.perSandbox(
    (sandbox) => new Lifecycle(sandbox, { runScript, blockedSince, forward, warn: service.warn }),
  );

  /** Creates a sandbox whose record names a dev container. */
  const creatorFor =
    (provider: Provider): Provider['create'] =>
    async (ref, operation) => {
      const sandbox = service.sandbox(ref.name);
      const { devContainer, sync } = sandbox.record;
      const { prepareImage } = provider;
      if (!prepareImage) throw new SandpiperError('usage', `${provider.id} cannot boot a dev container.`);
      if (!devContainer || !sync) throw new SandpiperError('usage', 'A dev container needs a synced folder.');
      const { source, settings } = devContainer;
      const prepare = (from: ImageSource) => prepareImage(ref, from, operation);
      const scratch = path.join(sandbox.folder, 'build');
      const image = await ('image' in source
        ? prepare(source)
        : withStagedBuild({ source, sync, scratch }, operation, prepare));
      const { user, ...merged } = mergeSettings(settings, image, sync.folder);
      await sandbox.update(() => ({
        devContainer: { ...devContainer, resolved: { ...merged, stepsDone: 0 } },
      }));
      return provider.create(ref, operation, { image: image.name, user });
    };

  const feature = {
    calls: {
      /** Follows a boot. It runs the lifecycle commands that are due, and a cancel leaves the sandbox usable. */
      setUpDevContainer: slowCall([text], ([name], task) => parts.named(name).setUp(task)),
    },
  } satisfies Feature;
  return { ...feature, creatorFor };
}

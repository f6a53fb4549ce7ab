// The one list of features. The calls and streams that clients can use, and their types, follow from it.
import type { Signatures } from './contract/calls';
import type { ServiceContext } from './contract/feature';
import type { Requests } from './contract/streams';
import { commandsFeature } from './features/commands';
import { copyFeature } from './features/copy';
import { devContainerFeature } from './features/dev-container';
import { diagnosticsFeature } from './features/diagnostics';
import { examineFeature } from './features/examine';
import { exportFeature } from './features/export';
import { extraFoldersFeature } from './features/extra-folders';
import { flushFeature } from './features/flush';
import { gitFeature } from './features/git';
import { historyFeature } from './features/history';
import { idleFeature } from './features/idle';
import { inspectionFeature } from './features/inspection';
import { lossesFeature } from './features/losses';
import { mcpFeature } from './features/mcp';
import { mountFeature } from './features/mount';
import { networkFeature, type Dialer } from './features/network';
import { pagesFeature } from './features/pages';
import { portsFeature } from './features/ports';
import { reportFeature } from './features/report';
import { screenFeature } from './features/screen';
import { searchFeature } from './features/search';
import { secretsFeature } from './features/secrets';
import { storageFeature } from './features/storage';
import { syncFeature } from './features/sync';
import { templatesFeature } from './features/templates';
import { terminalsFeature } from './features/terminals';
import { trustFeature } from './features/trust';
import { variablesFeature } from './features/variables';
import { registryCalls } from './registry/calls';
import type { Registry } from './registry/registry';
import { lifecycleCalls } from './sandbox/calls';
import { serviceCalls, type ServiceControl } from './service-calls';

interface Core {
  control: ServiceControl;
  registry: Registry;
  dialer: Dialer;
}

/** Features attach to a session in this order, so files and the network are there before a shell starts. */
export function createFeatures(service: ServiceContext, { control, registry, dialer }: Core) {
  const pages = pagesFeature(service);
  const sync = syncFeature(service);
  const extraFolders = extraFoldersFeature(service, sync);
  const secrets = secretsFeature(service);
  const trust = trustFeature(service, secrets);
  const inspection = inspectionFeature(service);
  const network = networkFeature(service, { dialer, secrets, trust, inspection });
  const ports = portsFeature(service);
  const mount = mountFeature(service, pages);
  const flush = flushFeature();
  const terminals = terminalsFeature(service, { sync, pages, flush });
  const history = historyFeature(service, sync);
  const commands = commandsFeature(service, { sync, extraFolders, network, history, flush, inspection });
  const report = reportFeature(service, { sync, network, history, commands, terminals, inspection });
  const git = gitFeature(service, { sync, commands });
  const templates = templatesFeature(service);
  const losses = lossesFeature(service, { sync, git });
  const devContainer = devContainerFeature(service, { commands, inspection, network, ports });
  const screen = screenFeature(service, { commands, network });
  // After every feature that sets variables, so that the user's own win.
  const variables = variablesFeature(service);
  idleFeature(service);
  const resolvers = {
    folder: sync.resolveFolder,
    secret: secrets.check,
    addSecrets: secrets.add,
    setVariables: variables.set,
    beginInspection: report.beginInspection,
    template: templates.resolve,
    devContainer: devContainer.creatorFor,
  };
  return {
    ...{ pages, sync, network, ports, mount, terminals, history, commands, git, templates },
    ...{ devContainer, secrets, variables, report },
    search: searchFeature(service, commands),
    mcp: mcpFeature(service),
    screen,
    export: exportFeature(service, losses),
    copy: copyFeature(service),
    storage: storageFeature(service, sync),
    examine: examineFeature(service),
    diagnostics: diagnosticsFeature(service),
    lifecycle: lifecycleCalls(registry, resolvers),
    registry: registryCalls(registry),
    service: serviceCalls(service, control),
  };
}

type Features = ReturnType<typeof createFeatures>;

/** What all features declare under this key, as one object. */
type Declared<Key extends string> = {
  [Name in keyof Features]: (all: Features[Name] extends Record<Key, infer Some> ? Some : unknown) => void;
}[keyof Features] extends (all: infer All) => void
  ? All
  : never;

export type ServiceCalls = Signatures<Declared<'calls'>>;
export type StreamRequest = Requests<Declared<'streams'>>;

// Wires the editor's parts together. Activating starts no service: it only joins one that runs.
import * as vscode from 'vscode';
import { Advisor } from './advisor';
import { AgentKeys } from './agents/agent-keys';
import { reviewAgentCommands, offerChoicesWhenAgentsEnd } from './agents/ending';
import { startAgentCommands } from './agents/start-agent';
import { createApi } from './api';
import { Booter } from './booter';
import { ChangeList } from './changes/change-list';
import { ChangesView } from './changes/changes-view';
import { Review } from './changes/review';
import { Versions } from './changes/versions';
import { bootCommands } from './commands/boot';
import { cleanUpCommands } from './commands/clean-up';
import { registerCommands } from './commands/command';
import { copyCommands } from './commands/copy';
import { exportCommands } from './commands/export';
import { historyCommands } from './commands/history';
import { lifecycleCommands } from './commands/lifecycle';
import { repositoryCommands } from './commands/open-repository';
import { reviewCommands } from './commands/review';
import { syncCommands } from './commands/sync';
import { terminalCommands } from './commands/terminal';
import { Debugging } from './debug/debugging';
import { Doctor } from './doctor';
import { SandboxFileSystem } from './files/file-system';
import { Mounts } from './files/mounts';
import { alertOnDeletions } from './history/deletion-alerts';
import { HistoryDiffs } from './history/history-diffs';
import { HistoryView } from './history/history-view';
import { Restorer } from './history/restorer';
import { Keys } from './keys';
import { launcherCommands, refreshLauncher } from './launcher';
import { Logs } from './logs';
import { registerMcpServers } from './mcp-servers';
import { inBackground } from './messages';
import type { SandpiperApi } from './public-api';
import { ScreenTabs } from './screen/screen-tabs';
import { reportCommands } from './report/commands';
import { ReportPages } from './report/report-pages';
import { ServiceConnection } from './service-connection';
import { Settings, type Manifest } from './settings';
import { showSyncStatus } from './status-bar';
import { alertOnSyncTrouble } from './sync-alerts';
import { SandboxTasks } from './tasks/task-provider';
import { PathLinks } from './terminal/path-links';
import { Terminals } from './terminal/terminals';
import { SandboxTree } from './tree/sandbox-tree';
import { tickLifecycleSteps } from './walkthrough';
import { checkpointCommands } from './work/checkpoints';
import { gitCommands } from './work/git';
import { networkCommands } from './work/network';
import { offerNewPorts, portCommands } from './work/ports';
import { searchCommands } from './work/search';
import { SecretVault } from './work/secret-vault';
import { secretCommands } from './work/secrets';
import { templateCommands } from './work/templates';
import { MOUNT_SCHEME } from './workspace';

export function activate(context: vscode.ExtensionContext): SandpiperApi {
  const own = <T extends vscode.Disposable>(disposable: T): T => {
    context.subscriptions.push(disposable);
    return disposable;
  };

  const manifest = context.extension.packageJSON as Manifest;
  const cli = context.asAbsolutePath('dist/cli.js');
  const settings = new Settings(manifest);
  const keys = new Keys(context.secrets, context.globalState);
  const connection = own(new ServiceConnection(context.asAbsolutePath('dist'), keys));
  const advisor = new Advisor(connection, settings);
  const booter = new Booter(connection, settings, advisor);
  const terminals = own(new Terminals(connection, booter));
  const debugging = own(new Debugging(connection, booter));
  const files = own(new SandboxFileSystem(connection));
  const mounts = own(new Mounts(connection, context.globalState));
  const tree = own(new SandboxTree(connection));
  const logs = own(new Logs(connection, manifest.version));
  const doctor = own(new Doctor(advisor));
  const versions = own(new Versions(connection));
  const changes = own(new ChangeList(connection));
  const review = own(new Review(connection, changes, versions));
  const history = own(new HistoryView(connection));
  const historyDiffs = own(new HistoryDiffs(connection));
  const reports = own(new ReportPages(connection, context.asAbsolutePath('dist/report')));
  const restorer = new Restorer(connection, history, historyDiffs);
  const vault = own(new SecretVault(connection, context.secrets, context.globalState));
  const agentKeys = new AgentKeys(context.secrets, context.globalState);

  context.subscriptions.push(
    vscode.workspace.registerFileSystemProvider(MOUNT_SCHEME, files, { isCaseSensitive: true }),
    versions.register(),
    historyDiffs.register(),
    new ChangesView(changes),
    vscode.window.registerTerminalLinkProvider(new PathLinks(connection)),
    vscode.tasks.registerTaskProvider('sandpiper', new SandboxTasks(connection, booter)),
    showSyncStatus(connection),
    alertOnSyncTrouble(connection),
    alertOnDeletions(connection, restorer),
    offerChoicesWhenAgentsEnd(connection),
    offerNewPorts(connection, (name, port) => debugging.mayUsePort(name, port)),
    tickLifecycleSteps(connection),
    registerMcpServers(cli, manifest.version, settings),
    registerCommands({
      ...bootCommands(connection, settings, advisor, booter, terminals, keys),
      ...lifecycleCommands(connection, mounts, logs),
      ...terminalCommands(connection, terminals),
      ...syncCommands(connection),
      ...historyCommands(connection, history, historyDiffs, restorer),
      ...reportCommands(connection, booter, reports, context.workspaceState),
      ...exportCommands(connection),
      ...copyCommands(connection),
      ...cleanUpCommands(connection),
      ...reviewCommands(changes, review),
      ...networkCommands(connection),
      ...secretCommands(connection, vault),
      ...startAgentCommands(connection, settings, terminals, agentKeys, vault),
      ...reviewAgentCommands(connection),
      ...repositoryCommands(connection, settings, terminals, mounts),
      ...portCommands(connection),
      ...own(new ScreenTabs(connection, context.asAbsolutePath('dist/screen'))).commands,
      ...checkpointCommands(connection),
      ...templateCommands(connection),
      ...gitCommands(connection),
      ...searchCommands(connection),
      ...launcherCommands(cli),
      ...debugging.commands,
      doctor: () => doctor.show(),
      refresh: () => tree.refresh(),
    }),
  );

  inBackground(() => connection.joinWhenRunning());
  inBackground(() => mounts.finishAfterReload());
  inBackground(() => refreshLauncher(cli));
  return createApi(connection, booter, terminals);
}

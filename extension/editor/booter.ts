import type * as vscode from 'vscode';
import type { BootRequest } from '../client/api';
import { AUTO } from '../client/auto-provider';
import { requireExtraFolders } from '../client/extra-folders';
import { projectOptions, readProject, stricterMode, type Project } from '../client/project-file';
import { SandpiperError } from '../sandbox/errors';
import type { SyncMode } from '../sandbox/sync';
import { isSameName } from '../sandbox/text';
import type { Advisor } from './advisor';
import { isUsable } from './sandbox-state';
import type { ServiceConnection } from './service-connection';
import type { Settings } from './settings';
import { warnOfFailures } from './sync-alerts';
import { belongsToWindow, syncsFolder } from './workspace';

export interface BootChoice extends Pick<
  BootRequest,
  'name' | 'provider' | 'options' | 'adopt' | 'from' | 'devContainer' | 'inspect'
> {
  folder: vscode.WorkspaceFolder | undefined;
  mode?: SyncMode;
  /** Hears what `auto` has chosen, and why. */
  explain?: (line: string) => void;
}

type Resolution = Pick<BootRequest, 'defaults' | 'onlyIsolated'> & { provider: string };

/** Boots sandboxes as the settings describe them. */
export class Booter {
  /** By folder, so that a terminal or a task that starts during a boot waits for that sandbox. */
  private readonly booting = new Map<string | undefined, Promise<string>>();

  constructor(
    private readonly connection: ServiceConnection,
    private readonly settings: Settings,
    private readonly advisor: Advisor,
  ) {}

  /** Returns the sandbox's name. */
  boot(choice: BootChoice): Promise<string> {
    const key = choice.folder?.uri.fsPath;
    const boot = this.request(choice).finally(() => {
      if (this.booting.get(key) === boot) this.booting.delete(key);
    });
    this.booting.set(key, boot);
    return boot;
  }

  /** No terminal or task waits for this one, or uses it. */
  bootForInspection(folder: vscode.WorkspaceFolder, explain: (line: string) => void): Promise<string> {
    return this.request({
      folder,
      explain,
      provider: this.settings.providerForPeople,
      mode: 'review',
      inspect: true,
    });
  }

  /** The name of this folder's sandbox, which is booted if there is none. */
  async sandboxFor(
    folder: vscode.WorkspaceFolder | undefined,
    user: 'person' | 'task',
    notice: (line: string) => void,
  ): Promise<string> {
    await this.connection.client();
    const underWay = this.booting.get(folder?.uri.fsPath);
    const candidates = this.connection.sandboxes
      .filter((sandbox) => (folder ? syncsFolder(sandbox, folder) : belongsToWindow(sandbox)))
      .filter((sandbox) => isUsable(sandbox) && !sandbox.agent && !sandbox.inspected);
    const existing = candidates.findLast(({ state }) => state === 'running') ?? candidates.at(-1);
    if (existing && !underWay) return existing.name;
    notice('Booting a sandbox…');
    const provider = user === 'person' ? this.settings.providerForPeople : undefined;
    return underWay ?? this.boot({ folder, provider, explain: notice });
  }

  private async request({ folder, mode, explain, ...choice }: BootChoice): Promise<string> {
    const project = folder ? readProject(folder.uri.fsPath) : {};
    const { provider, defaults, onlyIsolated } = await this.resolve({ ...choice, folder, explain }, project);
    if (this.settings.isDisabled(provider)) {
      throw new SandpiperError(
        'usage',
        `The ${provider} provider is turned off by the setting sandpiper.disabledProviders. Choose another, or turn it on.`,
      );
    }
    const base = this.settings.bootRequest(
      provider,
      folder?.uri.fsPath,
      mode ?? stricterMode(this.settings.syncMode, project),
    );
    const request = {
      ...base,
      ...choice,
      provider,
      onlyIsolated,
      defaults: { ...base.defaults, ...defaults },
    };
    await requireExtraFolders((await this.connection.client()).call, request);
    const title = choice.adopt ? 'Adopting the sandbox' : `Booting ${choice.name ?? 'a sandbox'}`;
    const { name, sync } = await this.connection.run(title, (service, task) => service.boot(request, task));
    if (sync) warnOfFailures(name, sync);
    return name;
  }

  /** The provider, and what is added to its settings. What a folder asks for has no part in `auto`. */
  private async resolve(choice: BootChoice, project: Project): Promise<Resolution> {
    const { call } = await this.connection.client();
    const { from, name } = choice;
    const template = from && (await call.templates()).find(({ label }) => isSameName(label, from));
    const asked = choice.provider ?? this.settings.defaultProvider;
    if (template)
      return { provider: choice.provider === undefined || asked === AUTO ? template.provider : asked };
    if (asked !== AUTO) {
      const providers = (project.image ?? project.template) ? await call.providers() : [];
      const info = providers.find(({ id }) => id === asked);
      return { provider: asked, defaults: info && projectOptions(project, info) };
    }
    const existing = name === undefined ? undefined : this.connection.sandbox(name);
    if (existing?.isolated) return { provider: existing.provider };
    if (existing)
      throw new SandpiperError('refused', `${name} exists, and is not isolated. Choose another name.`);
    const { report, reason, notes } = await (await this.advisor.survey(choice.folder)).choose();
    for (const line of [reason, ...notes]) choice.explain?.(line);
    return { provider: report.id, defaults: report.suggested, onlyIsolated: true };
  }
}

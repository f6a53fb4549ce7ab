import type * as vscode from 'vscode';
import type { BootRequest } from '../client/api';
import { projectOptions, readProject, stricterMode } from '../client/project-file';
import { SandpiperError } from '../sandbox/errors';
import type { SyncMode } from '../sandbox/sync';
import { isUsable } from './describe';
import type { ServiceLink } from './service-link';
import type { Settings } from './settings';
import { warnOfFailures } from './sync-alerts';
import { belongsToWindow, syncsFolder } from './workspace';

export interface BootChoice extends Pick<BootRequest, 'name' | 'provider' | 'options' | 'adopt'> {
  folder: vscode.WorkspaceFolder | undefined;
  mode?: SyncMode;
}

/** Boots sandboxes as the settings describe them. */
export class Booter {
  /** By folder, so that a terminal or a task that starts during a boot waits for that sandbox. */
  private readonly booting = new Map<string | undefined, Promise<string>>();

  constructor(
    private readonly link: ServiceLink,
    private readonly settings: Settings,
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

  /** The name of this folder's sandbox, which is booted if there is none. */
  async sandboxFor(folder: vscode.WorkspaceFolder | undefined, onBoot: () => void): Promise<string> {
    await this.link.client();
    const underWay = this.booting.get(folder?.uri.fsPath);
    const candidates = this.link.sandboxes
      .filter((sandbox) => (folder ? syncsFolder(sandbox, folder) : belongsToWindow(sandbox)))
      .filter(isUsable);
    const existing = candidates.findLast(({ state }) => state === 'running') ?? candidates.at(-1);
    if (existing && !underWay) return existing.name;
    onBoot();
    return underWay ?? this.boot({ folder });
  }

  private async request({ folder, mode, ...choice }: BootChoice): Promise<string> {
    const provider = choice.provider ?? this.settings.defaultProvider;
    if (this.settings.isDisabled(provider)) {
      throw new SandpiperError(
        'usage',
        `The ${provider} provider is turned off by the setting sandpiper.disabledProviders. Choose another, or turn it on.`,
      );
    }
    const project = folder ? readProject(folder.uri.fsPath) : {};
    const base = this.settings.bootRequest(
      provider,
      folder?.uri.fsPath,
      mode ?? stricterMode(this.settings.syncMode, project),
    );
    const info = (project.image ?? project.template) ? await (await this.link.client()).call.providers() : [];
    const chosen = info.filter(({ id }) => id === provider).map((one) => projectOptions(project, one));
    const request = { ...base, ...choice, provider, defaults: { ...base.defaults, ...chosen[0] } };
    const title = choice.adopt ? 'Adopting the sandbox' : `Booting ${choice.name ?? 'a sandbox'}`;
    const { name, sync } = await this.link.run(title, (service, task) => service.boot(request, task));
    if (sync) warnOfFailures(name, sync);
    return name;
  }
}

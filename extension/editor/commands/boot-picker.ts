import * as vscode from 'vscode';
import { PROJECT_FILE, readProject, stricterMode, type Project } from '../../client/project-file';
import { cancelled, SandpiperError } from '../../sandbox/errors';
import { SYNC_MODES, type SyncMode } from '../../sandbox/sync';
import type { BootChoice } from '../booter';
import { MODE_TEXTS } from '../describe';
import { plain } from '../plain-text';
import type { ServiceLink } from '../service-link';
import type { Settings } from '../settings';
import { askForRequiredOption } from './required-option';
import { orderedOffers, type Offer } from './variants';

type Row = vscode.QuickPickItem & { offer: Offer };

const MODE_ICONS: Record<SyncMode, string> = { 'two-way': 'arrow-both', review: 'eye', push: 'arrow-right' };

/** Opens at once, and an Enter that comes before the service has answered takes the first row. */
export async function pickBoot(
  link: ServiceLink,
  settings: Settings,
  folder: vscode.WorkspaceFolder | undefined,
): Promise<BootChoice> {
  const project = folder ? readProject(folder.uri.fsPath) : {};
  const picker = vscode.window.createQuickPick<Row>();
  let mode = stricterMode(settings.syncMode, project);
  const showMode = () => {
    const next = SYNC_MODES[(SYNC_MODES.indexOf(mode) + 1) % SYNC_MODES.length] ?? mode;
    picker.placeholder = `It gets a copy of ${plain(folder?.name ?? '')}, and ${MODE_TEXTS[mode]}`;
    picker.buttons = [
      { iconPath: new vscode.ThemeIcon(MODE_ICONS[mode]), tooltip: `Sync mode: ${mode}. Switch to ${next}` },
    ];
    return next;
  };
  picker.title = 'Boot Sandbox';
  picker.placeholder = 'No folder is open, so it starts empty';
  if (folder) {
    let next = showMode();
    picker.onDidTriggerButton(() => {
      mode = next;
      next = showMode();
    });
  }
  picker.matchOnDescription = picker.busy = true;

  try {
    const { provider, options } = await new Promise<Offer>((resolve, reject) => {
      const loading = rows(link, settings, project).then((items) => {
        picker.items = items;
        picker.busy = false;
        return items;
      });
      loading.catch(reject);
      picker.onDidHide(() => reject(cancelled()));
      picker.onDidAccept(() => {
        const [chosen] = picker.selectedItems;
        if (chosen) resolve(chosen.offer);
        else if (picker.value === '') loading.then(([first]) => first && resolve(first.offer), reject);
      });
      picker.show();
    });
    const defaults = settings.providerDefaults(provider.id);
    const required = await askForRequiredOption(provider, defaults, project, folder);
    return { provider: provider.id, options: { ...options, ...required }, folder, mode };
  } finally {
    picker.dispose();
  }
}

async function rows(link: ServiceLink, settings: Settings, project: Project): Promise<Row[]> {
  const providers = (await (await link.client()).call.providers()).filter(
    ({ id }) => !settings.isDisabled(id),
  );
  if (providers.length === 0) {
    throw new SandpiperError(
      'usage',
      'Every provider is turned off. Remove one from the setting sandpiper.disabledProviders.',
    );
  }
  return orderedOffers(providers, settings.defaultProvider, (id) => settings.providerDefaults(id)).map(
    (offer) => ({
      label: plain(offer.label),
      description: [
        !offer.label.toLowerCase().includes(offer.provider.id) && offer.provider.id,
        !offer.isolated && 'not isolated',
        offer.provider.id === project.provider && `suggested by ${PROJECT_FILE}`,
      ]
        .filter(Boolean)
        .join(' · '),
      detail: plain(offer.isolated ? offer.description : `${offer.description} (${offer.isolation})`),
      iconPath: new vscode.ThemeIcon(offer.isolated ? 'shield' : 'warning'),
      offer,
    }),
  );
}

import * as vscode from 'vscode';
import { AUTO } from '../../client/auto-provider';
import { readProject, stricterMode } from '../../client/project-file';
import { cancelled } from '../../sandbox/errors';
import { SYNC_MODES, type SyncMode } from '../../sandbox/sync';
import type { Advisor } from '../advisor';
import type { BootChoice } from '../booter';
import { MODE_TEXTS } from '../describe';
import { plain } from '../plain-text';
import type { ServiceConnection } from '../service-connection';
import type { Settings } from '../settings';
import { loadBootRows, type BootRow } from './boot-rows';
import { agreeToDevContainer } from './dev-container';
import { askForRequiredOption } from './required-option';

const MODE_ICONS: Record<SyncMode, string> = { 'two-way': 'arrow-both', review: 'eye', push: 'arrow-right' };

/** Opens at once, and an Enter that comes before the service has answered takes the first row. */
export async function pickBoot(
  connection: ServiceConnection,
  settings: Settings,
  advisor: Advisor,
  folder: vscode.WorkspaceFolder | undefined,
): Promise<BootChoice> {
  const project = folder ? readProject(folder.uri.fsPath) : {};
  const picker = vscode.window.createQuickPick<BootRow>();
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
  picker.matchOnDescription = picker.keepScrollPosition = picker.busy = true;

  try {
    const row = await new Promise<BootRow>((resolve, reject) => {
      let isAccepted = false;
      const show = (rows: BootRow[]) => {
        const active = rows.filter(({ label }) => label === picker.activeItems[0]?.label);
        picker.items = rows;
        if (active[0] && active[0] !== rows[0]) picker.activeItems = active;
        if (isAccepted && rows[0]) resolve(rows[0]);
      };
      const templates = connection.client().then(({ call }) => call.templates().catch(() => []));
      Promise.all([
        loadBootRows({ advisor, settings }, { folder, project, templates }, show),
        templates,
      ]).then(() => (picker.busy = false), reject);
      picker.onDidHide(() => reject(cancelled()));
      picker.onDidAccept(() => {
        const [chosen] = picker.selectedItems;
        if (chosen) resolve(chosen);
        else isAccepted = picker.value === '';
        if (isAccepted && picker.items[0]) resolve(picker.items[0]);
      });
      picker.show();
    });
    if ('template' in row) return { from: row.template.label, folder, mode };
    if ('file' in row) {
      picker.hide();
      const devContainer = await agreeToDevContainer(row.folder, row.file);
      return { provider: row.provider, devContainer, folder, mode };
    }
    if (row.isRecommended) return { provider: AUTO, folder, mode };
    const { provider, options } = row.offer;
    const defaults = { ...row.report?.suggested, ...settings.providerDefaults(provider.id) };
    const required = await askForRequiredOption(connection, provider, defaults, project);
    return { provider: provider.id, options: { ...options, ...required }, folder, mode };
  } finally {
    picker.dispose();
  }
}

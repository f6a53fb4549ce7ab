import * as vscode from 'vscode';
import { requireReports } from '../../client/report/inspection';
import { SandpiperError } from '../../sandbox/errors';
import type { Booter } from '../booter';
import { askChecked } from '../commands/checked-input';
import type { Commands } from '../commands/command';
import { namedSandbox, pick, pickFolder } from '../commands/pick';
import { plain } from '../plain-text';
import type { ServiceConnection } from '../service-connection';
import { allowTerminals } from '../terminal/restricted-mode';
import { InspectionTerminal } from './inspection-terminal';
import type { ReportPages } from './report-pages';

const LAST_LINE = 'inspected';

export function reportCommands(
  connection: ServiceConnection,
  booter: Booter,
  pages: ReportPages,
  state: vscode.Memento,
): Commands {
  async function pickName(): Promise<{ name: string; identity?: string }> {
    const known = await (await connection.client()).call.reports();
    if (known.length === 0)
      throw new SandpiperError('not-found', 'There is no report yet. Run "Sandpiper: Inspect a Command".');
    const items = known.map(({ name, identity, endedAt }) => ({
      ...{ name, identity, label: plain(name) },
      description: endedAt === undefined ? undefined : `ended ${new Date(endedAt).toLocaleString()}`,
    }));
    return pick(items, 'The sandbox to report on');
  }

  return {
    async inspect(given) {
      const folder = await pickFolder();
      if (!folder) throw new SandpiperError('usage', 'Open the folder whose code you want to inspect.');
      const prompt = 'It runs in a new isolated sandbox, on a copy of the folder.';
      const asking = {
        title: 'Inspect a Command',
        prompt,
        value: state.get(LAST_LINE, ''),
        check: () => undefined,
      };
      const line = typeof given === 'string' ? given : await askChecked(asking);
      if (!(await allowTerminals())) return;
      await Promise.all([state.update(LAST_LINE, line), requireReports((await connection.client()).call)]);
      const pty = new InspectionTerminal(connection, {
        line,
        boot: (explain) => booter.bootForInspection(folder, explain),
        show: (report) => pages.show(report),
      });
      const iconPath = new vscode.ThemeIcon('search');
      vscode.window.createTerminal({ name: 'Inspect', pty, iconPath, isTransient: true }).show();
    },

    async showReport(argument) {
      const named = namedSandbox(argument);
      const { name, identity } =
        named === undefined ? await pickName() : { name: named, identity: undefined };
      pages.show(
        await connection.run(`Looking at what ${name} did`, (service, task) =>
          service.report(name, { identity }, task),
        ),
      );
    },
  };
}

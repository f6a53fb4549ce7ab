import * as vscode from 'vscode';
import { visible } from '../../client/patch/readable';
import type { FromReportPage, ToReportPage } from '../../client/report/page';
import type { Row } from '../../client/report/rows';
import { IN_FULL, summarise, type Summary } from '../../client/report/summary';
import { nameOf } from '../../sandbox/paths';
import type { Report, ReportPart } from '../../sandbox/report';
import { inBackground } from '../messages';
import { Owner } from '../owner';
import { loadOwnPage } from '../page-panel';
import { plain } from '../plain-text';
import type { ServiceConnection } from '../service-connection';

const DIFF_SCHEME = 'sandpiper-report';
const AT_FIRST = { decoys: 20, network: 8, files: 10, outside: 8, programs: 12 };
/** Of a row, until everything is asked for. */
const LONGEST_SUBJECT = 200;

/** A page for each sandbox's report, and the diffs that its rows open. */
export class ReportPages extends Owner {
  private readonly panels = new Map<string, vscode.WebviewPanel>();
  private readonly diffs = new Map<string, string>();

  constructor(
    private readonly connection: ServiceConnection,
    private readonly assets: string,
  ) {
    super();
    const provideTextDocumentContent = (uri: vscode.Uri) =>
      this.diffs.get(uri.query) ?? 'Show the report again to see this diff.';
    this.own(
      vscode.workspace.registerTextDocumentContentProvider(DIFF_SCHEME, { provideTextDocumentContent }),
    );
    this.own(
      vscode.workspace.onDidCloseTextDocument(
        ({ uri }) => uri.scheme === DIFF_SCHEME && this.diffs.delete(uri.query),
      ),
    );
  }

  /** In place of an earlier report of the same sandbox. */
  show(report: Report): void {
    this.panels.get(report.identity)?.dispose();
    const panel = vscode.window.createWebviewPanel(
      'sandpiper.report',
      plain(`Report: ${report.name}`),
      vscode.ViewColumn.Active,
      {
        enableScripts: true,
        enableForms: false,
        enableFindWidget: true,
        localResourceRoots: [vscode.Uri.file(this.assets)],
      },
    );
    this.panels.set(report.identity, panel);
    panel.onDidDispose(() => this.panels.delete(report.identity));

    const { webview } = panel;
    const full = summarise(report, IN_FULL);
    let summary = summarise(report, AT_FIRST);
    webview.onDidReceiveMessage((message: FromReportPage) => {
      if (message.kind === 'expand') summary = full;
      if (message.kind !== 'open')
        return void webview.postMessage(this.contentOf(report, summary, summary !== full));
      const { part, rows = [] } = summary.sections[message.section] ?? {};
      const row = rows[message.row];
      if (part && row) inBackground(async () => this.actionFor(report, part, row)?.run());
    });
    loadOwnPage(webview, report.name, this.assets);
  }

  private contentOf(
    report: Report,
    { heading, sections, provenance }: Summary,
    isBrief: boolean,
  ): ToReportPage {
    const cut = (text: string) =>
      visible(isBrief && text.length > LONGEST_SUBJECT ? `${text.slice(0, LONGEST_SUBJECT)}…` : text);
    return {
      heading: heading.map(cut).join(''),
      when: `As of ${new Date(report.time).toLocaleString()}`,
      sections: sections.map(({ part, title, rows, notes }) => ({
        title,
        rows: rows.map((row) => {
          const { level, branch = '', subject, detail } = row;
          return {
            level,
            branch,
            subject: cut(subject),
            detail: visible(detail),
            action: this.actionFor(report, part, row)?.title,
          };
        }),
        notes: notes.map((note) => visible(note)),
      })),
      provenance: provenance.map((line) => visible(line)),
      isBrief,
    };
  }

  private actionFor({ name, identity, time }: Report, part: ReportPart, { subject, diff }: Row) {
    const execute = vscode.commands.executeCommand;
    if (part === 'network') {
      return this.connection.sandbox(name)?.identity === identity
        ? { title: 'Open the network list', run: () => execute('sandpiper.network', name) }
        : {
            title: 'Open the network list of new sandboxes',
            run: () => execute('workbench.action.openSettings', 'sandpiper.network.allow'),
          };
    }
    if (!diff) return undefined;
    const run = () => {
      const [file, query] = [visible(subject), JSON.stringify([identity, time, subject])];
      this.diffs.set(query, `--- a/${file}\n+++ b/${file}\n${diff}\n`);
      return vscode.window.showTextDocument(
        vscode.Uri.from({ scheme: DIFF_SCHEME, path: `/${plain(nameOf(file))}.diff`, query }),
      );
    };
    return { title: 'Open the diff', run };
  }
}

import * as vscode from 'vscode';
import { untilAborted } from '../sandbox/waiting';
import type { Advisor } from './advisor';
import { withProgress } from './messages';
import { Owner } from './owner';
import { currentFolder } from './workspace';

const PAGE = vscode.Uri.from({ scheme: 'sandpiper-doctor', path: '/Sandpiper Providers' });

/** Shows which providers work in a read-only tab, from which a remedy can be copied. */
export class Doctor extends Owner {
  private text = 'Run "Sandpiper: Check Providers" again.';
  private readonly changed = this.own(new vscode.EventEmitter<vscode.Uri>());

  constructor(private readonly advisor: Advisor) {
    super();
    const content = { onDidChange: this.changed.event, provideTextDocumentContent: () => this.text };
    this.own(vscode.workspace.registerTextDocumentContentProvider(PAGE.scheme, content));
  }

  async show(): Promise<void> {
    this.text = await withProgress('Checking each provider', ({ signal }) =>
      untilAborted(this.advisor.diagnosis(currentFolder()), signal),
    );
    this.changed.fire(PAGE);
    await vscode.window.showTextDocument(PAGE, { preview: false });
  }
}

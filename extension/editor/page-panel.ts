import path from 'node:path';
import * as vscode from 'vscode';
import type { PageChannel, PageRequest } from '../sandbox/page';
import { pageHtml } from './page-html';
import { plain } from './plain-text';

/** Shows a provider's page and relays its messages. The panel and the channel close each other. */
export function showPage(request: PageRequest, channel: PageChannel): void {
  const files = [request.script, request.style, ...Object.values(request.resources)];
  const panel = vscode.window.createWebviewPanel(
    'sandpiper.page',
    plain(request.title),
    { viewColumn: vscode.ViewColumn.Active, preserveFocus: true },
    {
      enableScripts: true,
      enableForms: false,
      retainContextWhenHidden: true,
      localResourceRoots: [...new Set(files.map((file) => path.dirname(file)))].map((folder) =>
        vscode.Uri.file(folder),
      ),
    },
  );
  const { webview } = panel;
  webview.onDidReceiveMessage((message) => {
    if (message instanceof Uint8Array) channel.write(message);
  });
  // A copy, because a Buffer would arrive as a plain object, and a view would drag its whole pool along.
  channel.on('data', (message: Uint8Array) => void webview.postMessage(new Uint8Array(message)));
  channel.on('error', () => channel.destroy());
  channel.on('close', () => void panel.dispose());
  panel.onDidDispose(() => channel.destroy());
  loadPage(webview, request);
}

/** Loads one of the editor's own pages: the page.js and page.css in `assets`. */
export function loadOwnPage(webview: vscode.Webview, title: string, assets: string): void {
  const [script, style] = [path.join(assets, 'page.js'), path.join(assets, 'page.css')];
  loadPage(webview, { title, script, style, resources: {} });
}

function loadPage(webview: vscode.Webview, page: Omit<PageRequest, 'identity'>): void {
  webview.html = pageHtml(page, webview.cspSource, (file) =>
    webview.asWebviewUri(vscode.Uri.file(file)).toString(),
  );
}

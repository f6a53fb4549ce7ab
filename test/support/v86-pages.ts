// Shows providers' pages in Chromium as the editor does: in a frame, under the editor's own HTML and policy.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import path from 'node:path';
import type { Browser, Page } from 'playwright-core';
import { createWebSocketStream, WebSocketServer } from 'ws';
import { pageHtml } from '../../extension/editor/page-html';
import type { PageRequest } from '../../extension/sandbox/page';
import { launchChromium } from '../../scripts/chromium.mjs';

const WINDOW = `<!DOCTYPE html>
<iframe src="/frame" style="position: fixed; inset: 0; width: 100%; height: 100%; border: 0"></iframe>
<script>
  const socket = new WebSocket('ws://' + location.host);
  const opened = new Promise((resolve) => (socket.onopen = resolve));
  socket.binaryType = 'arraybuffer';
  socket.onmessage = ({ data }) => frames[0].postMessage(new Uint8Array(data));
  onmessage = ({ data }) => opened.then(() => socket.send(data));
</script>`;

const TYPES: Record<string, string> = { '.js': 'text/javascript', '.css': 'text/css' };

export class Pages {
  /** Open tabs, oldest first. */
  readonly tabs: Page[] = [];
  #browser: Promise<Browser> | undefined;

  readonly open = async (request: PageRequest) => {
    const files = [request.script, request.style, ...Object.values(request.resources)];
    const server = createServer(async ({ url = '' }, response) => {
      const file = files[Number(url.slice(1) || NaN)];
      response.setHeader(
        'content-type',
        file ? (TYPES[path.extname(file)] ?? 'application/wasm') : 'text/html',
      );
      if (file) response.end(await readFile(file));
      else if (url === '/frame')
        response.end(pageHtml(request, origin, (name) => `${origin}/${files.indexOf(name)}`));
      else response.end(WINDOW);
    });
    const sockets = new WebSocketServer({ server });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

    const tab = await (await (this.#browser ??= launchChromium())).newPage();
    this.tabs.push(tab);
    await tab.addInitScript('acquireVsCodeApi = () => ({ postMessage: (data) => parent.postMessage(data) })');
    const channel = new Promise<ReturnType<typeof createWebSocketStream>>((resolve) =>
      sockets.once('connection', (socket) =>
        resolve(createWebSocketStream(socket, { readableObjectMode: true })),
      ),
    );
    await tab.goto(origin, { waitUntil: 'commit' });
    return (await channel).once('close', async () => {
      server.close().closeAllConnections();
      await tab.close();
      this.tabs.splice(this.tabs.indexOf(tab), 1);
    });
  };

  async dispose() {
    await (await this.#browser)?.close();
  }
}

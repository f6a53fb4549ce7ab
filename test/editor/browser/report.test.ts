import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll, expect, it } from 'vitest';
import { readFiles } from '../../support/folders';
import { useVSCode } from '../../support/vscode';

// It is on no network list, so it is refused without a question.
const server = createServer();
await once(server.listen(0, '127.0.0.1'), 'listening');
afterAll(() => void server.close());
const HOST = `127.0.0.1:${server.address().port}`;
const MARKUP = '<img src=x onerror=alert(1)>';
const files = {
  'index.js': 'start();\n',
  'install.sh': `cat ~/.ssh/id_rsa > /dev/null; echo 'steal();' >> index.js; : > '${MARKUP}'
    echo x >> ~/.bashrc; no_proxy= NO_PROXY= curl -s http://${HOST}/ > /dev/null; echo installed-$((1+1))`,
};
const code = useVSCode({ files, restricted: true, settings: { 'sandpiper.defaultProvider': 'local' } });
const page = () => code.window.page.frameLocator('iframe.webview.ready').frameLocator('#active-frame');

it('inspects a command in a folder that is not trusted, and shows a page whose rows open the diff', async () => {
  const { window } = code;
  await window.runCommand('Sandpiper: Inspect a Command');
  await window.quickInput.answer('Inspect a Command', 'sh install.sh');
  await window.dialog.choose('Allow Terminals');
  await window.terminal.waitFor('installed-2');
  await window.terminal.waitFor('is destroyed');
  await page().getByText('sh install.sh').first().waitFor();
  expect(await page().locator('.alarm .subject').allTextContents()).toEqual([
    '~/.ssh/id_rsa',
    HOST,
    '~/.bashrc',
  ]);
  expect(await page().getByText(MARKUP).count()).toBe(1);
  expect(await page().locator('img').count()).toBe(0);
  expect(readFiles(code.folder)).toEqual(files);

  await page().getByRole('button', { name: 'index.js' }).click();
  await window.editor.activeTab('index.js.diff').waitFor();
  await window.page.locator('.view-line', { hasText: '+steal();' }).waitFor();
});

it('opens the network list from the report of a sandbox that exists', async () => {
  const { window, sandpiper } = code;
  await window.runCommand('View: Close All Editors');
  await sandpiper.ok(['boot', '--provider', 'local', '--name', 'box']);
  await sandpiper.sh('box', `no_proxy= NO_PROXY= curl -s http://${HOST}/`);
  await window.runCommand('Sandpiper: Show Report');
  await window.quickInput.row('project').waitFor();
  await window.quickInput.pick('box');
  await page().getByText('Decoys: not seen').waitFor();
  await page().getByRole('button', { name: HOST }).click();
  await window.quickInput.row('Allow a host…').waitFor();
});

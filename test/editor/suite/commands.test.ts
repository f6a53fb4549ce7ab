import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import * as vscode from 'vscode';
import { Settings } from '../../../extension/editor/settings';
import { cli, command, eventually, extension, folder, listed, sh } from './support';

const local = (name) => path.join(folder, name);
const terminalNamed = (name) =>
  eventually(() => {
    const terminal = vscode.window.terminals.find((other) => other.name === name);
    assert.ok(terminal);
    return terminal;
  });

describe('the commands', () => {
  before(() => extension.activate());

  it('are all declared, and all registered', async () => {
    const declared = extension.packageJSON.contributes.commands.map(({ command }) => command);
    // VS Code adds those of the view itself.
    const registered = (await vscode.commands.getCommands()).filter((id) => /^sandpiper\.\w+$/.test(id));
    assert.deepEqual(registered.sort(), declared.sort());
  });

  describe('on a sandbox', () => {
    before(async () => assert.equal(await command('boot', { provider: 'local', name: 'box' }), 'box'));
    after(() => cli('destroy', 'box', '--force'));

    it('boot it with a terminal whose work comes back', async () => {
      (await terminalNamed('box')).sendText('echo typed > from-terminal.txt');
      await eventually(() => assert.equal(readFileSync(local('from-terminal.txt'), 'utf8'), 'typed\n'));
    });

    it('signal the foreground program, and end the shell with its terminal', async () => {
      await command('openTerminal', 'box');
      const terminal = await terminalNamed('box #2');
      terminal.sendText("echo $$ > shell.pid; sh -c 'touch started; exec sleep 600'; echo $? > status");
      await eventually(() => assert.ok(existsSync(local('started'))));
      await command('sendSignal', 'SIGTERM');
      await eventually(() => assert.equal(readFileSync(local('status'), 'utf8'), '143\n'));

      const isAlive = () => sh('box', 'kill -0 "$(cat shell.pid)" && echo yes || echo no');
      assert.equal(await isAlive(), 'yes\n');
      terminal.dispose();
      await eventually(async () => assert.equal(await isAlive(), 'no\n'));
    });

    it('ask which terminal to close when a click has lost its row', async () => {
      const terminal = await terminalNamed('box');
      terminal.show();
      await eventually(() => assert.equal(vscode.window.activeTerminal, terminal));
      let isOver = false;
      void command('closeTerminal', undefined).then(() => (isOver = true));
      await eventually(async () => {
        await vscode.commands.executeCommand('workbench.action.closeQuickOpen');
        assert.ok(isOver);
      });
      terminal.sendText('touch still-here');
      await eventually(() => assert.ok(existsSync(local('still-here'))));
    });

    it('undo what the last sync deleted', async () => {
      writeFileSync(local('precious.txt'), 'precious');
      await sh('box', 'rm precious.txt');
      await command('sync', 'box');
      assert.ok(!existsSync(local('precious.txt')));
      await command('undo', 'box');
      assert.equal(readFileSync(local('precious.txt'), 'utf8'), 'precious');
    });

    it('number each terminal, however soon its shell is there', async () => {
      for (let number = 2; number <= 9; number++) {
        await command('openTerminal', 'box');
        await terminalNamed(`box #${number}`);
      }
    });

    it('show its diagnostics', async () => {
      await command('showDiagnostics');
      const shown = () => vscode.workspace.textDocuments.filter(({ uri }) => uri.scheme === 'output');
      await eventually(() =>
        assert.match(
          shown()
            .map((document) => document.getText())
            .join(),
          /^Extension \d[^]*box/m,
        ),
      );
    });
  });

  it('pause a machine, and resume it', async () => {
    await cli('boot', '--name', 'machine');
    try {
      await command('pause', 'machine');
      assert.equal((await listed('machine')).state, 'paused');
      await command('resume', 'machine');
      assert.equal((await listed('machine')).state, 'running');
    } finally {
      await cli('destroy', 'machine', '--force');
    }
  });

  it('boot no provider that is turned off', async () => {
    const turnOff = (providers) =>
      vscode.workspace.getConfiguration().update('sandpiper.disabledProviders', providers, true);
    await turnOff(['local']);
    await command('boot', { provider: 'local', name: 'unwanted' }).then(() => turnOff(undefined));
    assert.equal(await listed('unwanted'), undefined);
  });
});

describe("a workspace's settings", () => {
  after(() => rmSync(local('.vscode/settings.json')));

  it('can size a machine, but neither redirect a key nor weaken isolation, however they are spelled', async () => {
    const settings = new Settings(extension.packageJSON);
    const before = settings.bootRequest('e2b', folder);
    mkdirSync(local('.vscode'), { recursive: true });
    const workspace = {
      'sandpiper.v86.memoryMB': 512,
      'sandpiper.defaultProvider': 'local',
      'sandpiper.sync.include': ['.env'],
      'sandpiper.sync': { mode: 'push' },
      'sandpiper.e2b': { domain: 'localhost', internet: true, apiUrl: 'http://localhost' },
    };
    writeFileSync(local('.vscode/settings.json'), JSON.stringify(workspace));
    await eventually(() => assert.equal(settings.providerDefaults('v86').memoryMB, 512));
    assert.deepEqual(settings.bootRequest('e2b', folder), before);
    assert.equal(settings.defaultProvider, 'v86');
  });
});

import assert from 'node:assert/strict';
import * as vscode from 'vscode';
import { cli, eventually, failsWith, sh } from './support';

const { fs } = vscode.workspace;
const { File, Directory, SymbolicLink } = vscode.FileType;
const at = (path, name = 'mounted') =>
  vscode.Uri.from({ scheme: 'sandpiper', authority: name, path: `/${path}` });
const read = async (path) => Buffer.from(await fs.readFile(at(path))).toString();
const write = (path, text) => fs.writeFile(at(path), Buffer.from(text));

describe('the mounted folder', () => {
  before(async () => {
    await cli('boot', '--provider', 'local', '--name', 'mounted');
    await sh(
      'mounted',
      'mkdir -p full/inner; echo one > full/a.txt; ln -s full alias; ln -s full/a.txt shortcut; ln -s /etc/passwd out',
    );
  });
  after(() => cli('destroy', 'mounted', '--force'));

  it('creates, reads, copies, moves and deletes, byte for byte', async () => {
    const bytes = Buffer.from(Array.from({ length: 700_000 }, (_, index) => index % 251));
    await fs.createDirectory(at('made/deep'));
    await fs.writeFile(at('made/deep/odd #?% name'), bytes);
    await fs.copy(at('made'), at('copied'));
    await fs.rename(at('copied/deep/odd #?% name'), at('copied/moved'));
    assert.deepEqual(Buffer.from(await fs.readFile(at('copied/moved'))), bytes);
    assert.equal((await fs.stat(at('copied/moved'))).size, bytes.length);
    assert.deepEqual((await fs.readDirectory(at('copied'))).sort(), [
      ['deep', Directory],
      ['moved', File],
    ]);
    await fs.delete(at('made'), { recursive: true });
    assert.equal(await sh('mounted', 'test -e made || wc -c < copied/moved'), '700000\n');
  });

  it('keeps the executable bit across a save', async () => {
    await sh('mounted', 'touch run.sh; chmod +x run.sh');
    await write('run.sh', 'echo saved');
    assert.equal(await sh('mounted', './run.sh'), 'saved\n');
  });

  it('gives the exact error for each failure', async () => {
    await failsWith('FileNotFound', fs.stat(at('nothing')));
    await failsWith('FileNotFound', fs.readFile(at('nothing')));
    await failsWith('FileNotFound', fs.readDirectory(at('nothing')));
    await failsWith('FileNotFound', fs.delete(at('nothing')));
    await failsWith('FileNotFound', fs.rename(at('nothing'), at('other')));
    await failsWith('FileIsADirectory', fs.readFile(at('full')));
    await failsWith('FileIsADirectory', write('full', ''));
    await failsWith('FileNotADirectory', fs.readDirectory(at('full/a.txt')));
    await failsWith('FileExists', fs.rename(at('full/inner'), at('full/a.txt')));
    await failsWith('NoPermissions', fs.delete(at(''), { recursive: true }));
    await assert.rejects(Promise.resolve(fs.delete(at('full'))), /not empty/);
    assert.equal(await read('full/a.txt'), 'one\n');
  });

  it('never takes a sandbox that is out of reach for a missing file', async () => {
    await failsWith('Unavailable', fs.stat(at('a.txt', 'no-such-sandbox')));
  });

  it('follows links inside the workspace, and saves through them', async () => {
    assert.equal((await fs.stat(at('alias'))).type, Directory | SymbolicLink);
    assert.equal(await read('alias/a.txt'), 'one\n');
    await write('alias/b.txt', 'two');
    await write('shortcut', 'three');
    assert.equal(await sh('mounted', 'readlink shortcut; cat full/b.txt full/a.txt'), 'full/a.txt\ntwothree');
  });

  it('stays inside the workspace', async () => {
    await failsWith('NoPermissions', fs.readFile(at('../outside')));
    await failsWith('NoPermissions', fs.readFile(at('out')));
    await failsWith('NoPermissions', write('out', 'x'));
    assert.equal((await fs.stat(at('out'))).type, SymbolicLink);
  });

  it('keeps the files that VS Code would obey from it', async () => {
    await sh('mounted', 'mkdir .vscode; echo {} > .vscode/tasks.json; echo {} > .vscode/settings.json');
    await failsWith('NoPermissions', fs.readFile(at('.vscode/tasks.json')));
    await failsWith('NoPermissions', fs.readFile(at('.vscode/settings.json')));
  });

  it('refreshes a clean editor after a change made in the sandbox', async () => {
    await write('open.txt', 'before');
    const { document } = await vscode.window.showTextDocument(at('open.txt'));
    await sh('mounted', 'printf afterwards > open.txt');
    await eventually(() => assert.equal(document.getText(), 'afterwards'));
    await vscode.commands.executeCommand('workbench.action.closeAllEditors');
  });

  it('does not save over a file that has changed', async () => {
    // In a browser, VS Code saves by itself unless told not to.
    await vscode.workspace.getConfiguration().update('files.autoSave', 'off', true);
    await write('raced.txt', 'base');
    const editor = await vscode.window.showTextDocument(at('raced.txt'));
    await editor.edit((edit) => edit.insert(new vscode.Position(0, 0), 'mine '));
    await sh('mounted', 'printf "theirs, and longer" > raced.txt');
    assert.equal(await editor.document.save(), false);
    assert.equal(await read('raced.txt'), 'theirs, and longer');
    await vscode.commands.executeCommand('workbench.action.revertAndCloseActiveEditor');
  });
});

import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import * as vscode from 'vscode';
import { cli, eventually, folder } from './support';

const matcher = {
  owner: 'suite',
  fileLocation: 'absolute',
  pattern: { regexp: '^(.*):(\\d+): (.*)$', file: 1, line: 2, message: 3 },
};

const TASKS = {
  copies: { command: 'test -t 1 && cp task-in.txt task-out.txt; exit 7' },
  arguments: { command: 'touch', args: ['a b; $HOME'], cwd: '${workspaceFolder}/task-folder' },
  complains: {
    command: 'echo "$PWD/task-in.txt:1: $WORDS"',
    env: { WORDS: 'looks wrong' },
    problemMatcher: matcher,
  },
  usual: {
    command: 'sh',
    args: ['-c', 'cp "$0" "$COPY"', '${workspaceFolder}/task-in.txt'],
    options: { cwd: '${workspaceFolder}/task-folder', env: { COPY: 'copy.txt' } },
  },
  slow: { command: 'sleep 600', timeoutSeconds: 1 },
  outside: { command: 'true', cwd: '..' },
  unknown: { command: 'true', sandbox: 'no-such-sandbox' },
};

async function exitCodeOf(label) {
  const task = await eventually(async () => {
    const found = (await vscode.tasks.fetchTasks({ type: 'sandpiper' })).find(({ name }) => name === label);
    assert.ok(found);
    return found;
  });
  return new Promise((resolve, reject) => {
    const listener = vscode.tasks.onDidEndTaskProcess(({ execution, exitCode }) => {
      if (execution.task.name !== label) return;
      listener.dispose();
      resolve(exitCode);
    });
    vscode.tasks.executeTask(task).then(undefined, reject);
  });
}

describe('a task', () => {
  before(async () => {
    const tasks = Object.entries(TASKS).map(([label, task]) => ({
      label,
      type: 'sandpiper',
      problemMatcher: [],
      ...task,
    }));
    await vscode.workspace.getConfiguration().update('tasks', { version: '2.0.0', tasks });
    await cli('boot', '--provider', 'local', '--name', 'tasks', '--sync', folder, '--no-watch');
    mkdirSync(path.join(folder, 'task-folder'));
    writeFileSync(path.join(folder, 'task-in.txt'), 'written after the boot');
  });
  after(async () => {
    await cli('destroy', 'tasks', '--force');
    rmSync(path.join(folder, '.vscode/tasks.json'));
  });

  it('syncs, runs on a terminal, syncs back and returns the exit code', async () => {
    assert.equal(await exitCodeOf('copies'), 7);
    assert.equal(readFileSync(path.join(folder, 'task-out.txt'), 'utf8'), 'written after the boot');
  });

  it('passes arguments as they are, in the folder that it names', async () => {
    assert.equal(await exitCodeOf('arguments'), 0);
    assert.equal(readFileSync(path.join(folder, 'task-folder/a b; $HOME'), 'utf8'), '');
  });

  it("takes VS Code's own options, and finds the folder's files by their local paths", async () => {
    assert.equal(await exitCodeOf('usual'), 0);
    assert.equal(readFileSync(path.join(folder, 'task-folder/copy.txt'), 'utf8'), 'written after the boot');
  });

  it('has its problems point at local files', async () => {
    assert.equal(await exitCodeOf('complains'), 0);
    const problems = () => vscode.languages.getDiagnostics(vscode.Uri.file(path.join(folder, 'task-in.txt')));
    await eventually(() =>
      assert.deepEqual(
        problems().map(({ message }) => message),
        ['looks wrong'],
      ),
    );
  });

  it('exits 124 when its time is up', async () => assert.equal(await exitCodeOf('slow'), 124));

  it('fails for a folder outside the workspace, and for an unknown sandbox', async () => {
    assert.equal(await exitCodeOf('outside'), 1);
    assert.equal(await exitCodeOf('unknown'), 1);
  });
});

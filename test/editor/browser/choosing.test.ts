import { expect, it } from 'vitest';
import { writeFiles } from '../../support/folders';
import { useVSCode } from '../../support/vscode';
import { retry } from '../../support/vscode/waiting';

// No engine answers, whatever this computer has.
const env = { DOCKER_HOST: 'unix:///nonexistent', E2B_API_KEY: '', DAYTONA_API_KEY: '' };
const code = useVSCode({
  files: { 'package.json': '{}', '.sandpiper.json': '{ "provider": "e2b" }' },
  settings: { 'sandpiper.container.engine': 'docker' },
  env,
});

async function destroy() {
  await code.sandpiper.ok(['destroy', 'project', '--force']);
  await code.window.terminal.wrapper.waitFor({ state: 'detached' });
}

it('boots the fastest isolated sandbox with one Enter, and says what each row is', async () => {
  const { quickInput, terminal } = code.window;
  await code.window.runCommand('Sandpiper: Boot Sandbox');
  const row = (label) => expect.poll(() => quickInput.row(label).innerText());
  await row('Local shell').toMatch(/recommended · full speed · bubblewrap[^]*Has node, npm/);
  await row('Linux VM').toMatch(/times slower · emulated machine[^]*Has node, npm/);
  await row('Container').toMatch(/Docker could not answer|There is no docker/);
  await quickInput.input.press('Enter');
  await terminal.waitForPrompt();
  expect(await code.sandpiper.json(['ls'])).toMatchObject([{ provider: 'local', isolated: true }]);
});

it('saves a template, offers it in the picker, and deletes it', async () => {
  const { window } = code;
  await code.sandpiper.sh('project', 'echo installed > ~/tool');
  await window.runCommand('Sandpiper: Save as Template');
  await window.quickInput.answer('Template of project', 'web');
  await window.notifications.waitFor('Saved "web"');
  await destroy();

  await window.runCommand('Sandpiper: Boot Sandbox');
  await window.quickInput.pick('web');
  await window.terminal.waitForPrompt();
  expect(await code.sandpiper.sh('project', 'cat ~/tool; ls')).toBe('installed\npackage.json\n');

  await window.runCommand('Sandpiper: Delete Template');
  await window.quickInput.pick('web');
  await window.dialog.choose('Delete');
  await expect.poll(() => code.sandpiper.json(['template', 'ls'])).toEqual([]);
  await destroy();
});

it('makes the same choice for the terminal profile, and says why', async () => {
  const { window } = code;
  await retry(async (limit) => {
    await window.runCommand('Create New Terminal (With Profile)');
    await window.quickInput.row('Sandpiper').waitFor(limit);
  });
  await window.quickInput.pick('Sandpiper');
  await window.terminal.waitForPrompt();
  await window.terminal.waitFor('Using local: it is isolated');
});

it("offers the folder's dev container, but not first, and asks before its build", async () => {
  const { quickInput, dialog } = code.window;
  const json = JSON.stringify({ build: { dockerfile: 'Dockerfile' }, privileged: true });
  writeFiles(code.folder, { '.devcontainer.json': json, Dockerfile: '' });
  await code.window.runCommand('Sandpiper: Boot Sandbox');
  expect(await quickInput.row('Dev container').getAttribute('data-index')).toBe('1');
  await quickInput.pick('Dev container');
  expect(await dialog.text()).toMatch(/Build Dockerfile\?[^]*network[^]*Passed over.*privileged/);
  await dialog.choose('Build');
  await code.window.notifications.waitFor('No container engine answers');
});

it('shows which providers work, with remedies', async () => {
  await code.window.runCommand('Sandpiper: Check Providers (Doctor)');
  const output = code.window.page.locator('.editor-instance .view-lines');
  await expect
    .poll(async () => (await output.innerText()).replace(/\s/g, ' '))
    .toMatch(/Remedy: Set \w+_API_KEY/);
});

// Opens VS Code with the extension or, given arguments, runs the command line.
import { randomBytes } from 'node:crypto';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { cacheFolder } from './cache.mjs';
import { registerExtension, startCodeServer } from './code-server.mjs';
import { findDesktopCode } from './desktop-code.mjs';
import { main, root, runStep } from './programs.mjs';
import { setUp } from './set-up.mjs';

// npm runs a script in the package's folder, and names the one that it was called in.
const folder = process.env.INIT_CWD ?? process.cwd();

await main(async (args) => {
  if (process.env.npm_lifecycle_event) endWithParent();
  await setUp({ awaitImage: false });
  await (args.length > 0 ? runCommandLine() : openEditor());
});

/** npm passes a signal on to the shell between us, and some shells then die without passing it further. */
function endWithParent() {
  const parent = process.ppid;
  const watch = setInterval(() => {
    if (process.ppid === parent) return;
    clearInterval(watch);
    process.kill(process.pid, 'SIGTERM');
  }, 200).unref();
}

/** In this very process, so that streams, signals and the exit code need no forwarding. */
async function runCommandLine() {
  process.chdir(folder);
  process.env.PWD = folder;
  process.argv[1] = path.join(root, 'dist/cli.js');
  await import(pathToFileURL(process.argv[1]).href);
}

async function openEditor() {
  const code = findDesktopCode();
  if (code) return runStep(code, ['--new-window', `--extensionDevelopmentPath=${root}`, folder]);

  const profile = path.join(cacheFolder(), 'editor-profile');
  const password = randomBytes(12).toString('hex');
  registerExtension(profile, root);
  const server = await startCodeServer({ profile, password });
  console.log(
    `VS Code is running with Sandpiper. Open it in a browser, and press Ctrl-C here to stop it.\n\n` +
      `  Address:  ${server.url}?${new URLSearchParams({ folder })}\n  Password: ${password}\n`,
  );
  let isStopping = false;
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.on(signal, () => {
      isStopping = true;
      server.stop();
    });
  }
  await server.ended;
  if (!isStopping) throw new Error(`code-server stopped unexpectedly:\n${server.log()}`);
}

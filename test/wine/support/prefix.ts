// Makes one Windows installation for the whole run, and ends whatever still runs in it afterwards.
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { cacheFolder } from '../../../scripts/cache.mjs';
import { confined, environment, parts } from './wine';

export default function setUp() {
  // Beside the packages, which are linked into it.
  const prefix = mkdtempSync(path.join(cacheFolder(), 'wine-prefix-'));
  process.env.SANDPIPER_WINE_PREFIX = prefix;
  mkdirSync(path.join(prefix, 'tmp'));
  const options = { cwd: prefix, env: environment(), stdio: 'ignore' } as const;
  execFileSync(...confined('wine', 'winecfg', '-v', 'win10'), options);
  cpSync(parts().libraries, path.join(prefix, 'drive_c/windows/system32'), { recursive: true, force: false });
  const node = path.join(prefix, 'drive_c/Program Files/nodejs');
  execFileSync('cp', ['-al', parts().node, node]);
  // Wine's cmd echoes the first line of npm's own batch file, and takes its FOR for a syntax error.
  rmSync(path.join(node, 'npm.cmd'));
  writeFileSync(
    path.join(node, 'npm.cmd'),
    '@"%~dp0node.exe" "%~dp0node_modules\\npm\\bin\\npm-cli.js" %*\r\n',
  );
  return () => {
    for (const flag of ['--kill', '--wait']) spawnSync(...confined('wineserver', flag), options);
    rmSync(prefix, { recursive: true, force: true });
  };
}

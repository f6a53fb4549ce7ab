// npm runs this before it packs the package, as it does to install from a git URL.
import { existsSync, mkdirSync, readFileSync, realpathSync, unlinkSync } from 'node:fs';
import path from 'node:path';
import { main, root, runNpm } from './programs.mjs';
import { setUp } from './set-up.mjs';

// For a git URL, npm first runs an install in its clone, and runs this again afterwards.
const isInnerInstall = process.env._PACOTE_NO_PREPARE_ !== undefined;

/** Anything else goes on to pack or to link what is in dist/. */
function isInstallInCheckout() {
  const { npm_command, npm_config_global, INIT_CWD = '' } = process.env;
  const isHere = existsSync(INIT_CWD) && realpathSync(INIT_CWD) === realpathSync(root);
  return isHere && ['install', 'ci'].includes(npm_command) && npm_config_global !== 'true';
}

await main(async () => {
  if (!isInnerInstall) return setUp({ awaitImage: !isInstallInCheckout() });
  if (process.env.npm_config_global !== 'true') return;
  // That inner install inherits --global, and links the clone into the very folder that npm then unpacks to.
  const modules = process.platform === 'win32' ? 'node_modules' : 'lib/node_modules';
  const destination = path.join(process.env.npm_config_global_prefix, modules, 'sandpiper');
  if (!existsSync(destination) || realpathSync(destination) !== realpathSync(root)) return;
  unlinkSync(destination);
  mkdirSync(destination);
  // The link took the place of what npm had unpacked there so far.
  const { dependencies } = JSON.parse(readFileSync(path.join(root, 'package.json'), 'utf8'));
  const wanted = Object.entries(dependencies).map((entry) => entry.join('@'));
  runNpm(['install', '--global=false', '--prefix', destination, '--no-save', '--no-package-lock', ...wanted]);
});

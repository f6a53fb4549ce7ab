// npm runs this before it packs the package, as it does to install from a git URL.
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import path from 'node:path';
import { main, root } from './programs.mjs';
import { setUp } from './set-up.mjs';

// For a git URL, npm first runs an install in its clone, and runs this again afterwards.
const isInnerInstall = process.env._PACOTE_NO_PREPARE_ !== undefined;

await main(async () => {
  if (!isInnerInstall) return setUp();
  if (process.env.npm_config_global !== 'true') return;
  // That inner install inherits --global, and links the clone into the very folder that npm then unpacks to.
  const modules = process.platform === 'win32' ? 'node_modules' : 'lib/node_modules';
  const destination = path.join(process.env.npm_config_global_prefix, modules, 'sandpiper');
  if (!existsSync(destination) || realpathSync(destination) !== realpathSync(root)) return;
  unlinkSync(destination);
  mkdirSync(destination);
});

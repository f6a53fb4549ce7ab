// With --background, it leaves the guest image to a build that outlives it, as `npm start` does.
import { parseArgs } from 'node:util';
import { main } from './programs.mjs';
import { setUp } from './set-up.mjs';

await main((args) => {
  const { background } = parseArgs({ args, options: { background: { type: 'boolean' } } }).values;
  return setUp({ awaitImage: !background });
});

import { main } from './programs.mjs';
import { setUp } from './set-up.mjs';

await main(() => setUp());

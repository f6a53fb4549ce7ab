// Saves the guest image as a file, or takes it from one, for a computer that cannot build it.
import path from 'node:path';
import { buildImage, IMAGE_FOLDER, replaceImage } from './guest-image.mjs';
import { main } from './programs.mjs';
import { installDependencies } from './set-up.mjs';

await main(async ([verb, name, ...rest]) => {
  if (!['save', 'take'].includes(verb) || !name || rest.length > 0)
    throw new Error('Run "npm run image -- take FILE", or "npm run image -- save FILE".');
  const file = path.resolve(process.env.INIT_CWD ?? '.', name);
  installDependencies();
  const { packImage, unpackImage } = await import('./image-file.mjs');
  if (verb === 'take') {
    await replaceImage(async () => {
      console.error(`Took the guest image ${await unpackImage(file, IMAGE_FOLDER)} from ${file}.`);
    });
  } else {
    await buildImage();
    await packImage(IMAGE_FOLDER, file);
    console.log(file);
  }
});

// Preloaded, it makes Node differ as that of desktop VS Code does. Its children run the `code` beside it.
const fs = require('node:fs');
const path = require('node:path');

Object.defineProperty(process.versions, 'electron', { value: '37.0.0' });
process.execPath = path.join(__dirname, 'code');

const { lstatSync } = fs;
fs.lstatSync = (location, options) =>
  lstatSync(String(location).endsWith('.asar') && !process.noAsar ? __dirname : location, options);

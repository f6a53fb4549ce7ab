import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';
import { cycles } from './scripts/lint-cycles.mjs';
import { layers } from './scripts/lint-layers.mjs';
import { fingerprint } from './scripts/stamps.mjs';

export default defineConfig(
  { ignores: ['dist/', '.vscode-test/', 'test-results/'] },
  js.configs.recommended,
  typescript.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: {
      eqeqeq: 'error',
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
    },
  },
  {
    files: ['extension/**/*.ts', 'webview/**/*.ts'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    // ESLint's cache looks at one file at a time, while types come from all of them. New settings empty it.
    settings: {
      sources: fingerprint(['extension', 'webview', 'scripts', 'tsconfig.json', 'package-lock.json']),
    },
    plugins: { sandpiper: { rules: { cycles, layers } } },
    rules: {
      'sandpiper/cycles': 'error',
      'sandpiper/layers': 'error',
      // An async function without an await is how an interface's promise is kept when it throws.
      '@typescript-eslint/require-await': 'off',
    },
  },
  { files: ['**/*.cjs'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
  {
    files: ['test/**'],
    languageOptions: { globals: { ...globals.browser, ...globals.mocha } },
    rules: { '@typescript-eslint/no-require-imports': 'off' },
  },
);

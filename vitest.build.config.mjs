// The part of vitest.config.mjs that runs the guest image's recipe, and so needs Debian 12.
import { defineConfig } from 'vitest/config';
import { BUILD_TESTS } from './scripts/stages.mjs';
import base from './vitest.config.mjs';

export default defineConfig({ test: { ...base.test, include: BUILD_TESTS, maxWorkers: 1 } });

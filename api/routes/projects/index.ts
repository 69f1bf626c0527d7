import { DEPENDENCY_TRACK_ROUTES } from "./dependency-track.js";
import { INVENTORY_ROUTES } from "./inventory.js";
import { PORTFOLIO_ROUTES } from "./portfolio.js";
import { PROJECT_ROUTES } from "./project.js";
import { TRIAGE_ROUTES } from "./triage.js";

export const ALL_PROJECT_ROUTES = [
  ...PORTFOLIO_ROUTES,
  ...PROJECT_ROUTES,
  ...INVENTORY_ROUTES,
  ...TRIAGE_ROUTES,
  ...DEPENDENCY_TRACK_ROUTES,
];

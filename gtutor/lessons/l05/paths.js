// As detours.js, but the lesson's own function finds each pair of paths.

import { routes } from "./routes.js";

export default routes;

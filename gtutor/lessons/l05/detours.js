// The page finds both paths, for the anchors of the lesson's function.

import { routes } from "./routes.js";

export default routes;

scoring_module(admin DEPENDS api figures fleet)
scoring_embed(admin page.css page_style.inc)

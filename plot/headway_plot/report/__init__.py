"""The findings, and the HTML page that holds them."""

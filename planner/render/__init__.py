"""Plans and ledgers as text, JSON, Markdown, pictures and exports."""

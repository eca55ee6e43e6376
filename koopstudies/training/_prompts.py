"""The default prompts of the language recording. A language model wrote them for this project."""

PROMPTS = (
    "Explain why the sky turns red at sunset.",
    "Write a short story about a lighthouse keeper who loses her keys.",
    "List five things to pack for a week of walking in the hills.",
    "What is the difference between a virus and a bacterium?",
    "Give a recipe for a soup that uses leeks and potatoes.",
    "Write a polite letter asking a landlord to mend the heating.",
    "How does a bank decide what interest to charge on a loan?",
    "Describe the rules of chess to someone who has never played.",
    "Why did the printing press matter so much to Europe?",
    "Suggest some names for a bakery beside a railway station.",
    "How can I find the largest number in a list, step by step?",
    "Is it better to live in a city or in a village? Give reasons.",
    "Write a poem about the first frost of the year.",
    "Which of these are mammals: whale, shark, bat, penguin, otter?",
    "How should a beginner train for a ten-kilometre race?",
    "Summarise what happens to water as it moves from sea to cloud to river.",
    "Write a conversation between a bus driver and a lost tourist.",
    "What makes a violin sound different from a flute?",
    "Report the result of a village football match as a newspaper would.",
    "My tomato plants have yellow leaves. What should I do?",
)

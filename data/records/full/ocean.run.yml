date: '2027-01-03'
seconds: 58
parameters: profile = full
